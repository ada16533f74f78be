"""US on-time performance archives, turned into Parquet and then into routing networks."""
