"""A static page that labels a camera or a video in the browser."""
