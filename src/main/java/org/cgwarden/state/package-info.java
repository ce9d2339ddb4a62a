/** Running jobs on disk, for the next agent. A file is whole whenever its writer dies. */
package org.cgwarden.state;
