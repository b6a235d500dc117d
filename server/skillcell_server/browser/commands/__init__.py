"""One function for each browser command. `table` names them; `Session` calls them."""
