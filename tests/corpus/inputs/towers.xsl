<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>
  <xsl:template match="/">
    <xsl:call-template name="move"><xsl:with-param name="discs" select="17"/></xsl:call-template>
  </xsl:template>
  <xsl:template name="move">
    <xsl:param name="discs"/>
    <xsl:if test="$discs > 0">
      <xsl:call-template name="move"><xsl:with-param name="discs" select="$discs - 1"/></xsl:call-template>
      <xsl:for-each select="//*[count(@*) = $discs mod 3][1]"><xsl:value-of select="string-length(name())"/></xsl:for-each>
      <xsl:call-template name="move"><xsl:with-param name="discs" select="$discs - 2"/></xsl:call-template>
    </xsl:if>
  </xsl:template>
</xsl:stylesheet>
