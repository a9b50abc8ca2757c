"""The notes as text: parsing, editing and marking. Nothing here touches a file."""
