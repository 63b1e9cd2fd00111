"""The runner that Streaming and mrjob share, whose tasks are programs on pipes."""
