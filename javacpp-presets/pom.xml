<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jccl</groupId>
    <artifactId>jccl-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>jccl-javacpp-presets</artifactId>
  <name>JCCL javacpp-presets</name>
  <description>Native kernels and system calls, with their JavaCPP presets</description>

  <properties>
    <javacpp.skip>false</javacpp.skip>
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
        <groupId>org.bytedeco</groupId>
        <artifactId>javacpp</artifactId>
        <version>${javacpp.version}</version>
        <configuration>
          <classPath>${project.build.outputDirectory}</classPath>
          <includePath>${project.basedir}/src/main/cpp</includePath>
          <compilerOptions>
            <compilerOption>-std=c++17</compilerOption>
            <!-- Fused multiply-add would make the bits depend on the instruction set. -->
            <compilerOption>-ffp-contract=off</compilerOption>
            <!-- Lets comparisons of floats become vector selects. No result changes. -->
            <compilerOption>-fno-trapping-math</compilerOption>
          </compilerOptions>
        </configuration>
        <executions>
          <execution>
            <id>host-kernels</id>
            <phase>process-classes</phase>
            <goals>
              <goal>build</goal>
            </goals>
            <configuration>
              <classOrPackageName>io.jccl.presets.HostKernels</classOrPackageName>
            </configuration>
          </execution>
          <execution>
            <id>update-kernels</id>
            <phase>process-classes</phase>
            <goals>
              <goal>build</goal>
            </goals>
            <configuration>
              <classOrPackageName>io.jccl.presets.UpdateKernels</classOrPackageName>
              <!-- Lets square roots become vector instructions. No result changes. -->
              <compilerOptions combine.children="append">
                <compilerOption>-fno-math-errno</compilerOption>
              </compilerOptions>
            </configuration>
          </execution>
          <execution>
            <id>posix</id>
            <phase>process-classes</phase>
            <goals>
              <goal>build</goal>
            </goals>
            <configuration>
              <classOrPackageName>io.jccl.presets.Posix</classOrPackageName>
            </configuration>
          </execution>
          <execution>
            <id>net-plugin</id>
            <phase>process-classes</phase>
            <goals>
              <goal>build</goal>
            </goals>
            <configuration>
              <classOrPackageName>io.jccl.presets.NetPlugin</classOrPackageName>
            </configuration>
          </execution>
          <execution>
            <id>device-runtime</id>
            <phase>process-classes</phase>
            <goals>
              <goal>build</goal>
            </goals>
            <configuration>
              <classOrPackageName>io.jccl.presets.DeviceRuntime</classOrPackageName>
            </configuration>
          </execution>
        </executions>
      </plugin>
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
            <id>cuda</id>
            <phase>process-classes</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <commandlineArgs>cuda target/classes/io/jccl/presets/libjcclcuda.so</commandlineArgs>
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
    <profile>
      <id>verbs</id>
      <activation>
        <file>
          <exists>/usr/include/infiniband/verbs.h</exists>
        </file>
      </activation>
      <build>
        <plugins>
          <plugin>
            <groupId>org.bytedeco</groupId>
            <artifactId>javacpp</artifactId>
            <executions>
              <execution>
                <id>ib-verbs</id>
                <phase>process-classes</phase>
                <goals>
                  <goal>build</goal>
                </goals>
                <configuration>
                  <classOrPackageName>io.jccl.presets.IbVerbs</classOrPackageName>
                  <!-- Not JavaCPP's own link list, which would search for the library and cache a copy. -->
                  <compilerOptions combine.children="append">
                    <compilerOption>-libverbs</compilerOption>
                    <compilerOption>-ldl</compilerOption>
                  </compilerOptions>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
