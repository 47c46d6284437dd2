"""The Chamfer kernels against torch and other late-interaction libraries."""
