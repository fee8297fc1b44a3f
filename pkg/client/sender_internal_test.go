package client

// QueuedWrites is the number of c's requests that wait for a patch, for tests to know who will share the next one.
func QueuedWrites(c *Client) int {
	c.senders.mu.Lock()
	defer c.senders.mu.Unlock()
	queued := 0
	for _, queue := range c.senders.queues {
		queued += len(queue.waiters)
	}
	return queued
}
