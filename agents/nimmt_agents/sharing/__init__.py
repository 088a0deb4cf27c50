"""Agents as folders for the Hugging Face Hub."""
