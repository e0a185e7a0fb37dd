<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jccl</groupId>
    <artifactId>jccl-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>jccl-javacpp-presets</artifactId>
  <name>JCCL javacpp-presets</name>
  <description>Native kernels and system calls, with their JavaCPP presets</description>

  <properties>
    <javacpp.skip>false</javacpp.skip>
    <natives>local</natives>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>${javacpp.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.6.2</version>
        <configuration>
          <executable>${project.basedir}/build-device</executable>
          <skip>${javacpp.skip}</skip>
        </configuration>
        <executions>
          <execution>
            <id>jni</id>
            <phase>process-classes</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>${project.basedir}/build-jni</executable>
              <arguments>
                <argument>${natives}</argument>
                <classpath/>
              </arguments>
            </configuration>
          </execution>
          <execution>
            <id>cuda</id>
            <phase>process-classes</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <commandlineArgs>cuda target/classes/io/jccl/presets/${nd4j.platform}/libjcclcuda.so ${natives}</commandlineArgs>
            </configuration>
          </execution>
          <execution>
            <id>stand-in-for-cuda</id>
            <phase>process-test-classes</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <commandlineArgs>stand-in target/stand-in/libjcclstandin.so</commandlineArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- A release has natives for x86-64 and ARM that need no glibc past 2.28. Later modules add other makers' for ARM. -->
    <profile>
      <id>portable</id>
      <properties>
        <natives>portable</natives>
      </properties>
    </profile>
  </profiles>
</project>
