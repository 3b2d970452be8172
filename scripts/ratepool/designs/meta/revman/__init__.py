"""Cochrane's files: the exports of RevMan 5 and RevMan Web, and a review's data package."""
