"""Every file format that stainwise reads or writes; docs/files.md is their contract."""
