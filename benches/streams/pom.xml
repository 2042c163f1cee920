<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>maitred</groupId>
  <artifactId>streams-peer</artifactId>
  <version>1</version>
  <description>The waitlist on Kafka Streams, for the benchmark. This build also lints the Java example.</description>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <examples>${project.basedir}/../../examples</examples>
  </properties>

  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-streams</artifactId><version>4.4.0</version></dependency>
    <dependency><groupId>org.apache.avro</groupId><artifactId>avro</artifactId><version>1.12.2</version></dependency>
    <dependency><groupId>it.unimi.dsi</groupId><artifactId>fastutil</artifactId><version>8.5.15</version></dependency>
    <dependency><groupId>com.googlecode.libphonenumber</groupId><artifactId>libphonenumber</artifactId><version>8.13.55</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>2.0.20</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.20</version></dependency>
  </dependencies>

  <build>
    <directory>${project.basedir}/../../target/streams</directory>
    <defaultGoal>checkstyle:check resources:resources compiler:compile dependency:copy-dependencies</defaultGoal>
    <resources>
      <resource><directory>${project.basedir}/../../schemas</directory></resource>
    </resources>
    <plugins>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      <plugin><artifactId>maven-dependency-plugin</artifactId><version>3.11.0</version></plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.0</version>
        <configuration>
          <compileSourceRoots>
            <compileSourceRoot>${project.build.sourceDirectory}</compileSourceRoot>
            <compileSourceRoot>${examples}</compileSourceRoot>
          </compileSourceRoots>
          <compilerArgs><arg>-Xlint:all,-path,-classfile</arg><arg>-Werror</arg></compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <configuration>
          <sourceDirectories>
            <sourceDirectory>${project.build.sourceDirectory}</sourceDirectory>
            <sourceDirectory>${examples}</sourceDirectory>
          </sourceDirectories>
          <consoleOutput>true</consoleOutput>
          <checkstyleRules>
            <module name="Checker">
              <module name="LineLength"><property name="max" value="120"/></module>
              <module name="TreeWalker">
                <module name="AvoidStarImport"/>
                <module name="EmptyCatchBlock"/>
                <module name="FallThrough"/>
                <module name="Indentation"><property name="basicOffset" value="2"/><property name="caseIndent" value="2"/></module>
                <module name="MissingSwitchDefault"/>
                <module name="NeedBraces"/>
                <module name="StringLiteralEquality"/>
                <module name="UnusedImports"/>
              </module>
            </module>
          </checkstyleRules>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
