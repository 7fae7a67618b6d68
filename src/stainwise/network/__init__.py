"""The U-Net, its trainer and its inference, shared by the cell and region networks."""
