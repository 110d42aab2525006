"""Everything that crosses the wire, defined once. Docs, OpenAPI and the TypeScript types derive from here."""
