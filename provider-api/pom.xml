<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.nodeplane</groupId>
    <artifactId>nodeplane</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>provider-api</artifactId>
  <description>What a pod provider implements: the only public Java API</description>

  <dependencies>
    <dependency>
      <groupId>io.fabric8</groupId>
      <artifactId>kubernetes-model-core</artifactId>
      <version>${fabric8.version}</version>
    </dependency>
  </dependencies>
</project>
