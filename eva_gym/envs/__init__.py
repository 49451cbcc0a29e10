"""The rules of the task, and Gymnasium's single and vector environments over them."""
