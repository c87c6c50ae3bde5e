<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.nodeplane</groupId>
    <artifactId>nodeplane</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>informer</artifactId>
  <description>Informers that keep no objects and never give up, for the proxy and the pod agent</description>

  <dependencies>
    <dependency>
      <groupId>io.fabric8</groupId>
      <artifactId>kubernetes-client</artifactId>
    </dependency>
  </dependencies>
</project>
