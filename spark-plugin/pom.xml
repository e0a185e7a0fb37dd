<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jccl</groupId>
    <artifactId>jccl-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>jccl-spark-plugin</artifactId>
  <name>JCCL spark-plugin</name>
  <description>The runner, the plugin and the tab for Spark, in one jar with all of JCCL that they need</description>

  <dependencies>
    <dependency>
      <groupId>io.jccl</groupId>
      <artifactId>jccl-collectives</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- Optional, so that later modules see Netty 4.2 and Kryo 5 only as relocated in this jar. -->
    <dependency>
      <groupId>io.jccl</groupId>
      <artifactId>jccl-transports</artifactId>
      <version>${project.version}</version>
      <optional>true</optional>
    </dependency>
    <!-- Other libraries may get JavaCPP's classes from this jar, and then look for its native code here. -->
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>${javacpp.version}</version>
      <classifier>${nd4j.platform}</classifier>
      <optional>true</optional>
    </dependency>
    <!-- The exclusions keep Spark's versions of what we bundle out of the jar. -->
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>io.netty</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- The tab compiles against Spark 4's servlet classes too. Spark 3.5 has the older ones under the usual artifact's name. -->
    <dependency>
      <groupId>org.eclipse.jetty.toolchain</groupId>
      <artifactId>jetty-jakarta-servlet-api</artifactId>
      <version>5.0.2</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>io.jccl</groupId>
      <artifactId>jccl-collectives</artifactId>
      <version>${project.version}</version>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- These tests end before the optimising compiler would repay its time. -->
          <argLine>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</argLine>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- Else a second build would take the last shaded jar as the input for shading. -->
          <forceCreation>true</forceCreation>
        </configuration>
        <executions>
          <execution>
            <id>tests-for-executors</id>
            <goals>
              <goal>test-jar</goal>
            </goals>
            <configuration>
              <!-- A later module depends on it, even when tests are not compiled. -->
              <skip>false</skip>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
      </plugin>
      <!-- These tests see what an application sees: the shaded jar, and Spark with its own Netty. -->
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <argLine>${spark.test.jvm}</argLine>
          <classpathDependencyScopeExclude>compile+runtime</classpathDependencyScopeExclude>
          <additionalClasspathDependencies>
            <dependency>
              <groupId>org.apache.spark</groupId>
              <artifactId>spark-sql_${scala.binary.version}</artifactId>
              <version>${spark.version}</version>
            </dependency>
          </additionalClasspathDependencies>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>portable</id>
      <dependencies>
        <dependency>
          <groupId>org.bytedeco</groupId>
          <artifactId>javacpp</artifactId>
          <version>${javacpp.version}</version>
          <classifier>linux-arm64</classifier>
          <optional>true</optional>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>release</id>
      <activation>
        <property>
          <name>!quick</name>
        </property>
      </activation>
      <build>
        <plugins>
          <!-- Users of this jar see no jccl-collectives, so its sources and Javadoc go in too. -->
          <plugin>
            <artifactId>maven-source-plugin</artifactId>
            <configuration>
              <skipSource>true</skipSource>
            </configuration>
          </plugin>
          <plugin>
            <artifactId>maven-assembly-plugin</artifactId>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>single</goal>
                </goals>
                <configuration>
                  <descriptors>src/assembly/sources.xml</descriptors>
                </configuration>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-javadoc-plugin</artifactId>
            <configuration>
              <sourcepath>src/main/java:../collectives/src/main/java</sourcepath>
            </configuration>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
