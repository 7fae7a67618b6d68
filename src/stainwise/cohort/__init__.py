"""Many samples as one data set."""
