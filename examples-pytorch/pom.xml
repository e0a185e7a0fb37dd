<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jccl</groupId>
    <artifactId>jccl-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>jccl-examples-pytorch</artifactId>
  <name>JCCL examples-pytorch</name>
  <description>The examples that need libtorch, kept apart so that the others build without that download</description>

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
      <artifactId>jccl-examples</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.jccl</groupId>
      <artifactId>jccl-djl</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <finalName>jccl-examples-pytorch</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <!-- These are the jars that PyTorch needs beyond Spark's and the other examples'. -->
          <execution>
            <phase>prepare-package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <includeArtifactIds>jccl-djl,api,pytorch-engine,pytorch-jni,pytorch-native-cpu,jna</includeArtifactIds>
              <outputDirectory>${project.build.directory}/pytorch-jars</outputDirectory>
              <!-- Names without versions, so that an upgrade leaves no old jar behind. -->
              <prependGroupId>true</prependGroupId>
              <stripVersion>true</stripVersion>
              <overWriteReleases>true</overWriteReleases>
              <silent>true</silent>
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
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>portable</id>
      <dependencies>
        <dependency>
          <groupId>ai.djl.pytorch</groupId>
          <artifactId>pytorch-native-cpu</artifactId>
          <version>${libtorch.version}</version>
          <classifier>linux-aarch64</classifier>
          <scope>runtime</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
