<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.nodeplane</groupId>
    <artifactId>nodeplane</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>iptables-backend</artifactId>
  <description>The iptables-restore driver, and iptables mode</description>

  <dependencies>
    <dependency>
      <groupId>io.nodeplane</groupId>
      <artifactId>proxy-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.nodeplane</groupId>
      <artifactId>conntrack</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.nodeplane</groupId>
      <artifactId>netlink</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.commons</groupId>
      <artifactId>commons-exec</artifactId>
    </dependency>
  </dependencies>
</project>
