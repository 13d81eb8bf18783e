"""What all routes share: access, bodies, uploads, problems and waiting."""
