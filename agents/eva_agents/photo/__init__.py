"""An agent for photographs, on public backbones."""
