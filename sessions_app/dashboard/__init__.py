"""The web dashboard: the pages that Django serves, and the TypeScript program (`src/`) that runs in them."""
