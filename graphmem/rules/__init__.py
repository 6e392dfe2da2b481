"""Pure rules, as functions on plain data. Nothing here touches a store."""
