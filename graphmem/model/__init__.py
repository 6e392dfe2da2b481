"""Pure types and rules. Nothing here touches a store."""
