<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.nodeplane</groupId>
    <artifactId>nodeplane</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>simulated-provider</artifactId>
  <description>A pod provider that runs nothing, for loading a control plane</description>

  <dependencies>
    <dependency>
      <groupId>io.nodeplane</groupId>
      <artifactId>provider-api</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
