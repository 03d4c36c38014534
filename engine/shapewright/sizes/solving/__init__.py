"""What conditions imply, whether they can hold, and their shortest form."""
