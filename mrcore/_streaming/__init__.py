"""Jobs whose tasks are programs that read and write lines: Hadoop Streaming, and the parts that mrjob shares."""
