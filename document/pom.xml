<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.nodeplane</groupId>
    <artifactId>nodeplane</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>document</artifactId>
  <description>Reads YAML and JSON as Kubernetes does, and names the line of each complaint</description>

  <dependencies>
    <!-- For the Jackson and SnakeYAML that it brings, so that their versions agree. -->
    <dependency>
      <groupId>io.fabric8</groupId>
      <artifactId>kubernetes-client</artifactId>
    </dependency>
    <dependency>
      <groupId>com.github.jnr</groupId>
      <artifactId>jnr-ffi</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
  </dependencies>
</project>
