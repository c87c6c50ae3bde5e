<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.nodeplane</groupId>
    <artifactId>nodeplane</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>nftables-backend</artifactId>
  <description>nftables mode, over netlink</description>

  <dependencies>
    <dependency>
      <groupId>io.nodeplane</groupId>
      <artifactId>proxy-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.nodeplane</groupId>
      <artifactId>netlink</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
