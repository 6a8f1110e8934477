"""The Python half of `waybill lake build`. See docs/lake.md."""
