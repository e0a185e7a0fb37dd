<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jccl</groupId>
    <artifactId>jccl-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>jccl-examples</artifactId>
  <name>JCCL examples</name>
  <description>Short programs to copy, with the jars to run them on</description>

  <properties>
    <!-- What an application brings with it. All else counts as Spark's. -->
    <application.groups>io.jccl,org.deeplearning4j,org.nd4j,org.bytedeco</application.groups>
  </properties>

  <dependencies>
    <!-- Spark comes first, so that its versions of shared libraries win, as on a cluster. -->
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-core_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-mllib_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.jccl</groupId>
      <artifactId>jccl-dl4j</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <finalName>jccl-examples</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <!-- Names without versions, so that an upgrade leaves no old jar behind. -->
        <configuration>
          <prependGroupId>true</prependGroupId>
          <stripVersion>true</stripVersion>
          <overWriteReleases>true</overWriteReleases>
          <overWriteSnapshots>true</overWriteSnapshots>
          <silent>true</silent>
        </configuration>
        <executions>
          <execution>
            <id>spark-jars</id>
            <phase>prepare-package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>compile</includeScope>
              <excludeGroupIds>${application.groups}</excludeGroupIds>
              <outputDirectory>${project.build.directory}/spark-jars</outputDirectory>
            </configuration>
          </execution>
          <execution>
            <id>application-jars</id>
            <phase>prepare-package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <includeGroupIds>${application.groups}</includeGroupIds>
              <!-- The plugin's jar holds these. -->
              <excludeArtifactIds>jccl-collectives,jccl-javacpp-presets</excludeArtifactIds>
              <outputDirectory>${project.build.directory}/application-jars</outputDirectory>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- bin/jccl takes this jar's age for that of the build. -->
          <forceCreation>true</forceCreation>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <argLine>${spark.test.jvm}</argLine>
          <classpathDependencyExcludes>
            <exclude>io.jccl:jccl-collectives</exclude>
            <exclude>io.jccl:jccl-javacpp-presets</exclude>
          </classpathDependencyExcludes>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
