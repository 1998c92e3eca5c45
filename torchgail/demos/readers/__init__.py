"""One reader a format. Each turns a file into named columns, and leaves their meaning to others."""
