<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>sources</id>
  <formats>
    <format>jar</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>

  <!-- Every module of ours that the plugin's jar holds. -->
  <fileSets>
    <fileSet>
      <directory>${project.basedir}/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
    <fileSet>
      <directory>${project.basedir}/../transports/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
    <fileSet>
      <directory>${project.basedir}/../collectives/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
    <fileSet>
      <directory>${project.basedir}/../javacpp-presets/src/main/java</directory>
      <outputDirectory/>
    </fileSet>
  </fileSets>
</assembly>
