"""The self-contained pages that show a sample or a cohort."""
