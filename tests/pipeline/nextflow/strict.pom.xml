<!-- The first Nextflow with the strict parser and `nextflow lint`. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>stainwise</groupId>
  <artifactId>nextflow-strict</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.nextflow</groupId><artifactId>nextflow</artifactId><version>25.04.0</version>
      <exclusions><exclusion><groupId>io.seqera</groupId><artifactId>lib-trace</artifactId></exclusion></exclusions>
    </dependency>
    <dependency>
      <groupId>io.nextflow</groupId><artifactId>nf-commons</artifactId><version>25.04.4</version>
      <exclusions><exclusion><groupId>io.seqera</groupId><artifactId>lib-trace</artifactId></exclusion></exclusions>
    </dependency>
    <dependency>
      <groupId>io.nextflow</groupId><artifactId>nf-httpfs</artifactId><version>25.04.4</version>
      <exclusions><exclusion><groupId>io.seqera</groupId><artifactId>lib-trace</artifactId></exclusion></exclusions>
    </dependency>
  </dependencies>
</project>
