"""eva-photo, an agent for photographs that is built on pretrained backbones."""
