"""What differs between studies of scheduling, planning, pricing and freshness."""
