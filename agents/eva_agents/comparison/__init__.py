"""Many runs under one protocol: jobs make records, and records make tables and plots."""
