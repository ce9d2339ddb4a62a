/** Users, processes, cgroups and devices, as the host names them. */
package org.cgwarden.model.host;
