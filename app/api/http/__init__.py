"""What every route shares: access, request bodies, uploads, replies and errors."""
