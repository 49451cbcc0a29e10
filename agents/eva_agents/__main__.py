"""`python -m eva_agents` is `eva-gym`, in a form that torchrun can start."""

from eva_agents.cli import main

if __name__ == "__main__":
    main()
