"""Published rules as pure functions of sizes and the reader's inputs. They never see our score."""
