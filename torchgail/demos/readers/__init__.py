"""One reader a format. Each returns unchecked columns and leaves their meaning to others."""
