"""What the model finds on sources that it was not trained on, and what each of its parts adds."""
