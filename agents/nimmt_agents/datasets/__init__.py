"""Decisions as Parquet shards, and those as Minari episodes. The format is in docs/datasets.md."""
