<!-- The oldest Nextflow that the pipeline supports, for machines where its launcher cannot download it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>stainwise</groupId>
  <artifactId>nextflow-legacy</artifactId>
  <version>0</version>
  <dependencies>
    <dependency><groupId>io.nextflow</groupId><artifactId>nextflow</artifactId><version>24.10.0</version></dependency>
  </dependencies>
</project>
