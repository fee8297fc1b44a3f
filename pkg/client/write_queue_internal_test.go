package client

// QueuedWrites is the number of c's requests that wait for a patch, for tests to know who will share the next one.
func QueuedWrites(c *Client) int {
	c.queue.mu.Lock()
	defer c.queue.mu.Unlock()
	queued := 0
	for _, head := range c.queue.heads {
		queued += len(head.waiters)
	}
	return queued
}
