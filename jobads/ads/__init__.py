"""The `Ad` class and its readers and writers: directories, zip files, tables, job_ads.txt."""
