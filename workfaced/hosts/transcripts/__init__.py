"""What the hosts' conversation readers share. Transcripts reach gigabytes, so they are streamed from their end."""
