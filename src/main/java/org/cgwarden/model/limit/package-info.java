/** Limits, as they are stated, as they are granted, and as the kernel holds them. */
package org.cgwarden.model.limit;
